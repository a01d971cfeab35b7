from roomprint_shared.launch import launch


def main() -> None:
    """Run the `roomprint-agent` command, or say which extra is missing."""
    launch("roomprint_agent.cli.app", extra="agent")


if __name__ == "__main__":
    main()
