"""Explain what is installed and what is missing."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(args: argparse.Namespace) -> int:
    from ..deploy.doctor import examine

    findings = list(examine())
    for state, subject, detail in findings:
        print(f"{state:<6}{subject:<16}{detail}")
    return int(any(finding.state == "FAIL" for finding in findings))
