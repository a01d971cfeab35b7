"""One module per feature, each with an `APIRouter` named `router`."""
