"""What finds road users on keyframes."""
