"""Start the server with the app's options as its settings: run.py DATA [ARGUMENT...]."""

import json
import os
import sys
from pathlib import Path

data = Path(sys.argv[1])
for option, value in json.loads((data / "options.json").read_text("utf-8")).items():
    os.environ[f"ROOMPRINT_{option.upper()}"] = value
serve = ["-m", "roomprint", "serve", "--data", str(data / "roomprint"), *sys.argv[2:]]
os.execv(sys.executable, [sys.executable, *serve])
