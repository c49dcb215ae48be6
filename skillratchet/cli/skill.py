"""`skillratchet skill`: check a skill's format and safety."""

import json
from pathlib import Path
from typing import Annotated

import typer

from skillratchet.cli.terminal import printable

app = typer.Typer(help="Look at a skill.", no_args_is_help=True)


@app.command()
def check(
    skill: Annotated[Path, typer.Argument(help="A folder, a zip or a Markdown file.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
) -> None:
    """List format and safety findings. Exit with status 1 if one is critical."""
    from skillratchet.skills import check_skill, read_skill

    version = read_skill(skill)
    findings = check_skill(version)
    critical = sum(finding.severity == "critical" for finding in findings)
    if as_json:
        about = {"name": version.name, "version": version.hash, "tokens": version.tokens}
        typer.echo(json.dumps({"findings": [f.model_dump() for f in findings], **about}))
    else:
        for found in findings:
            level = typer.style(found.severity, "red" if found.severity == "critical" else "yellow")
            place, message = printable(f"{found.path}:{found.line}"), printable(found.message)
            typer.echo(f"{place}: {level}: {message} [{found.rule}]")
        typer.echo(
            f"{version.name} (version {version.hash[:12]}, about {version.tokens:,} tokens): "
            f"{critical} critical, {len(findings) - critical} to look at"
        )
    raise typer.Exit(1 if critical else 0)
