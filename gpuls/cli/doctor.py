"""`gpuls doctor`: which backends work here, and why the others do not."""

import typer


def doctor() -> None:
    """Say which backends work on this machine, and check each against NumPy."""
    from gpuls.api.selfcheck import check_backends

    reports = check_backends()
    for report in reports:
        verdict = "FAILED" if not report.healthy else "ok" if report.available else "unavailable"
        line = f"{report.name:<7}{verdict:<13}{report.detail}"
        if report.agreement is not None:
            line += f" ({report.agreement:.2%} of labels equal NumPy's)"
        print(line)
    if not all(report.healthy for report in reports):
        raise typer.Exit(1)
