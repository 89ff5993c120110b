"""Prints man/commands.md from the help of a built profrun: describe_commands.py PROFRUN"""
import re
import subprocess
import sys

Flag = tuple[str, str]


def help_of(program: str, *command: str) -> str:
    return subprocess.run([program, *command, "--help"], check=True, capture_output=True,
                          text=True).stdout


def flags_in(text: str) -> list[Flag]:
    return re.findall(r"^ +((?:-\w, )?--[\w-]+(?: \S+)?) +(.*)$", text.split("\nOptions:")[1], re.M)


def table(flags: list[Flag]) -> list[str]:
    rows = ["| " + " | ".join(cell.replace("|", "\\|") for cell in (f"`{flag}`", meaning)) + " |"
            for flag, meaning in flags]
    return ["| option | meaning |", "| --- | --- |", *rows, ""] if rows else []


def describe(program: str) -> str:
    listing = help_of(program).split("\nCommands")[1].split("\n\n")[0]
    helps = {name: help_of(program, name) for name in re.findall(r"^  (\w+)", listing, re.M)}
    flags = {name: flags_in(text) for name, text in helps.items()}
    common = [flag for flag in flags["run"] if all(flag in own for own in flags.values())]

    lines = ["<!-- Written by `make update-man`. -->", "", "## Commands", ""]
    for name, text in helps.items():
        usage, summary = text.split("\n\n")[:2]
        lines += [f"### {name}", ""]
        lines += ["    " + form[len("Usage: "):] for form in usage.splitlines()]
        lines += ["", summary, ""]
        known = common
        lacking = [f"`{flag}`" for flag, meaning in flags["run"]
                   if (flag, meaning) not in flags[name]]
        if name != "run" and len(lacking) < len(flags["run"]) / 4:
            lines += [f"It also takes the options of `run`, but for {', '.join(lacking)}.", ""]
            known = flags["run"]
        lines += table([flag for flag in flags[name] if flag not in known])
    return "\n".join([*lines, "## Options of every command", "", *table(common)])


if __name__ == "__main__":
    print(describe(sys.argv[1]), end="")
