"""From tracks to a traffic study: counts, movements, speeds and their audit."""
