from roomprint_shared.launch import launch


def main() -> None:
    """Run the `roomprint` command."""
    launch("roomprint.cli.app", extra="server")


if __name__ == "__main__":
    main()
