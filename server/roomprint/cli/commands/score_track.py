"""`roomprint score-track`: how far a track is from the truth."""

import logging
import sys
from pathlib import Path
from typing import Annotated

import typer

from roomprint.cli.survey_inputs import rounded
from roomprint_shared.errors import BadInputError
from roomprint_shared.tables.names import listed

log = logging.getLogger(__name__)
app = typer.Typer()


@app.command()
def score_track(
    track_path: Annotated[Path, typer.Argument(metavar="TRACK", help="What `roomprint track` printed.")],
    truth_path: Annotated[
        Path, typer.Argument(metavar="TRUTH", help="A table of time, device, and zone or x and y.")
    ],
) -> None:
    """Score a track against the truth, and print rows,wrong,false,late,metres. Lower is better."""
    from roomprint.science.evaluation import tracks
    from roomprint.tables import csv_text, read_track

    track, truth = read_track(track_path), read_track(truth_path)
    if not len(truth):
        raise BadInputError(f"{truth_path.name}: the table has a header but no rows")
    score = tracks.score_track(track, truth).model_dump()
    if absent := sorted(set(truth.device.tolist()) - set(track.device.tolist())):
        log.warning("warning: the track has nothing of %s, which counts as wrong throughout", listed(absent))
    if unseen := sorted(set(truth.zone.tolist()) - {"", *track.zone.tolist()}):
        log.warning("warning: the track never shows %s; is it spelled as in the survey?", listed(unseen))
    sys.stdout.write(csv_text(list(score), [map(rounded, score.values())]))
