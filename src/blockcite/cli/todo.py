"""List your follow-up items, which `create_todo` adds."""

from argparse import ArgumentParser, Namespace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print them as JSON")


async def run(args: Namespace) -> int:
    from blockcite.cli._output import print_json
    from blockcite.cli._state import folder_to_read
    from blockcite.runtime.untrusted import escape
    from blockcite.tools.todo.create_todo import todos

    items = todos(folder_to_read())
    if args.json:
        print_json([vars(item) for item in items])
    else:
        lines = [f"{item.created}  {item.priority:6}  {escape(item.task_title)}" for item in items]
        print("\n".join(lines) or "The list is empty.")
    return 0
