"""The other side of `exchange.py`: each function runs in its client's own environment, and returns JSON."""

import csv
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path


def otanalytics(folder: Path) -> dict:
    """Saves the flow file anew, and counts its flows with the command line."""
    from OTAnalytics.plugin_parser.otvision_parser import OtFlowParser

    parser = OtFlowParser()
    parser.serialize(*parser.parse(folder / "ours.otflow"), folder / "theirs.otflow")
    files = sorted(folder.glob("export/ottrk/*.ottrk"))
    options = ["--otflow", "theirs.otflow", "--save-dir", ".", "--save-name", "theirs", "--count-intervals", "15"]
    command = [sys.executable, "-m", "OTAnalytics", "--cli", "--ottrks", *files, *options, "--event-formats", "csv"]
    subprocess.run(command, check=True, cwd=folder, capture_output=True)
    flows: Counter[str] = Counter()
    for row in csv.DictReader((folder / "theirs.counts_15min.csv").read_text().splitlines()):
        flows[row["flow"]] += int(row["count"])
    events = csv.DictReader((folder / "theirs.events.csv").read_text().splitlines())
    return {"flows": +flows, "tracks": len({row["road_user_id"] for row in events})}


def datumaro(folder: Path) -> dict:
    """Reads the first video's XML, and writes it again."""
    from datumaro import Dataset, Image

    dataset = Dataset.import_from(str(folder / "export" / "cvat" / "0.xml"), "cvat")
    boxes = [
        (item.attributes["frame"], box.attributes["track_id"], *map(float, box.points))
        for item in dataset
        for box in item.annotations
        if not box.attributes["outside"]
    ]
    # Its writer asks the frames for their size, and the XML comes without them.
    file = json.loads((folder / "footage.json").read_text())["files"][0]
    sized = (item.wrap(media=Image.from_file(item.id, size=(file["height"], file["width"]))) for item in dataset)
    dataset = Dataset.from_iterable(list(sized), categories=dataset.categories())
    dataset.export(str(folder / "theirs"), "cvat", use_track=True, reindex=False, save_media=False)
    return {"boxes": [[int(box[0]), *box[1:]] for box in boxes]}


def trackeval(folder: Path) -> dict:
    """With its own loader of MOTChallenge folders."""
    import trackeval

    dataset = trackeval.datasets.MotChallenge2DBox(
        {
            "GT_FOLDER": str(folder),
            "GT_LOC_FORMAT": "{gt_folder}/gt.txt",
            "TRACKERS_FOLDER": str(folder),
            "TRACKERS_TO_EVAL": ["export"],
            "TRACKER_SUB_FOLDER": "mot",
            "SKIP_SPLIT_FOL": True,
            "BENCHMARK": "MOT15",
            "SEQ_INFO": {"0": json.loads((folder / "footage.json").read_text())["files"][0]["frames"]},
        }
    )
    data = dataset.get_preprocessed_seq_data(dataset.get_raw_seq_data("export", "0"), "pedestrian")
    return {"hota": 100 * float(trackeval.metrics.HOTA().eval_sequence(data)["HOTA"].mean())}


def movingpandas(folder: Path) -> dict:
    import movingpandas
    import pandas

    parquet = pandas.read_parquet(folder / "tracks.parquet")
    table = pandas.read_csv(folder / "export" / "csv" / "tracks.csv", parse_dates=["time"])
    paths = movingpandas.TrajectoryCollection(table, "id", t="time", x="x_m", y="y_m", crs="EPSG:32632")
    same = (table["time"] == parquet["time"]).all() and (table["left"] - parquet["left"]).abs().max() < 0.01
    return {"same": bool(same), "tracks": len(paths)}


if __name__ == "__main__":
    clients = {client.__name__: client for client in (otanalytics, datumaro, trackeval, movingpandas)}
    print("\n" + json.dumps(clients[sys.argv[1]](Path(sys.argv[2]))))
