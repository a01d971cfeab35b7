from roomprint_shared.launch import launch


def main() -> None:
    launch("roomprint_agent.cli.app", extra="agent")


if __name__ == "__main__":
    main()
