"""The entry point. It is installed with the client, even without the libraries that the gateway needs."""

import sys


def main() -> None:
    try:
        from casekeep_client.gateway import command
    except ModuleNotFoundError as error:
        sys.exit(f"casekeep-gateway needs {error.name}. Install casekeep-client[gateway].")
    command.main()


if __name__ == "__main__":
    main()
