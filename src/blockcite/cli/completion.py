"""Print a script that completes commands and flags in your shell."""

from argparse import ArgumentParser, Namespace


def configure(parser: ArgumentParser) -> None:
    about = 'for bash, put this in ~/.bashrc: eval "$(blockcite completion bash)"'
    parser.add_argument("shell", choices=["bash", "zsh", "tcsh"], help=about)


async def run(args: Namespace) -> int:
    import shtab

    print(shtab.complete(args.parser, args.shell))
    return 0
