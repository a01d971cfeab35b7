import sys

from roomprint_shared.launch import launch


def main() -> None:
    """Run the `roomprint` command."""
    # A server would hold the other commands and their libraries, 6 MB, for as long as it runs.
    launch(
        "roomprint.cli.commands.serve" if sys.argv[1:2] == ["serve"] else "roomprint.cli.app", extra="server"
    )


if __name__ == "__main__":
    main()
