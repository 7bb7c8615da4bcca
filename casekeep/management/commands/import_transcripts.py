import json
import time
from argparse import ArgumentParser
from pathlib import Path
from typing import IO, Any

from django.core.management.base import CommandError

from casekeep.integrations.transcripts.digest import DEFAULT_READS, Options, read_digests
from casekeep.integrations.transcripts.importing import Importer
from casekeep.integrations.transcripts.pieces import UnreadableFileError
from casekeep.integrations.transcripts.report import Report
from casekeep.integrations.transcripts.subjects import DEFAULT_SUBJECT_FIELDS
from casekeep.integrations.transcripts.wording import counted, listed
from core.management.base import ActionCommand
from core.tables.encodings import ENCODING_HELP, encoding_of

SECONDS_BETWEEN_REPORTS = 2
# Reading runs ahead of importing, so in a smaller file its position says little.
LARGE_FILE = 20 << 20


class Command(ActionCommand):
    help = "Make a case of each run in a file of agent transcripts. Runs that are already there are skipped."

    def add_arguments(self, parser: ArgumentParser) -> None:
        several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
        parser.add_argument("file", help="JSON or JSON Lines")
        parser.add_argument("--workflow", required=True, help="the workflow that the cases belong to")
        reads = f"tools that change nothing (default: {' '.join(DEFAULT_READS)})"
        parser.add_argument("--reads", metavar="PATTERN", help=reads, **several)
        fields = f"fields that identify a person (default: {' '.join(DEFAULT_SUBJECT_FIELDS)})"
        parser.add_argument("--subject-field", metavar="NAME", help=fields, **several)
        parser.add_argument("--trust-receipts", action="store_true", help="record accepted writes as succeeded")
        parser.add_argument("--encoding", help=ENCODING_HELP)
        parser.add_argument("--json", action="store_true", help="print the result as JSON")

    def handle(self, *args: Any, file: str, workflow: str, trust_receipts: bool, **given: Any) -> None:
        importer = Importer(workflow=workflow, trust_receipts=trust_receipts, by=None)
        report = importer.report
        try:
            with Path(file).open("rb") as opened:
                options = Options(
                    reads=listed(" ".join(given["reads"])) or DEFAULT_READS,
                    subject_fields=given["subject_field"] or DEFAULT_SUBJECT_FIELDS,
                    encoding=encoding_of(opened, given["encoding"]),
                )
                self._log(f"Reading the file as {options.encoding}. If that is wrong, give --encoding.")
                self._import(opened, importer, options)
        except OSError as error:
            raise CommandError(f"Cannot read {file}: {error.strerror or error}.") from None
        except UnreadableFileError as error:
            raise CommandError(str(error)) from None
        except KeyboardInterrupt:
            made = counted(report.cases, "case")
            raise CommandError(f"Stopped after {made}. Run the same command again to import the rest.") from None
        if not (report.runs or report.erased):
            raise CommandError(report.empty_reason())
        for problem in report.problems:
            self._log(f"Not imported, {problem.position}: {problem.message}")
        for warning in report.warnings:
            self._log(f"Note, {warning.position}: {warning.message}")
        self.stdout.write(json.dumps(report.as_json()) if given["json"] else _summary(report, workflow))

    def _import(self, file: IO[bytes], importer: Importer, options: Options) -> None:
        size = file.seek(0, 2)
        file.seek(0)
        next_report = 0.0
        for item in read_digests(file, options):
            importer.import_run(item)
            if importer.report.runs and time.monotonic() >= next_report:
                next_report = time.monotonic() + SECONDS_BETWEEN_REPORTS
                share = f", about {file.tell() / size:.0%} of the file" if size > LARGE_FILE else ""
                self._log(f"{counted(importer.report.runs, 'run')} done{share}")

    def _log(self, line: str) -> None:
        self.stderr.write(line, style_func=str)


def _summary(report: Report, workflow: str) -> str:
    statuses = ", ".join(f"{count} {status}" for status, count in sorted(report.writes.items()))
    lines = [f"Imported {counted(report.cases, 'case')} into {workflow}."]
    if report.cases:
        lines.append(f"Reads: {report.reads}")
        lines.append(f"Writes: {report.writes.total()}" + (f" ({statuses})" if statuses else ""))
    counts = {
        "Possible duplicates": report.possible_duplicates,
        "Credentials masked": report.masked,
        "Already there": report.skipped,
        "Not imported": report.unreadable,
    }
    return "\n".join(lines + [f"{name}: {count}" for name, count in counts.items() if count])
