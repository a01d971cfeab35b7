"""The baseline for ingest: a route that only validates a batch and commits it to SQLite."""

import os
import sqlite3

from fastapi import FastAPI

from roomprint_shared.wire import Batch

app = FastAPI()
database = sqlite3.connect(os.environ["BARE_DATABASE"], check_same_thread=False)
database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; CREATE TABLE batches (body)")


@app.post("/api/v1/sites/home/readings")
async def readings(batch: Batch):
    with database:
        database.execute("INSERT INTO batches VALUES (?)", (batch.model_dump_json(),))
    return {"accepted": len(batch.readings)}
