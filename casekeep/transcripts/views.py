"""The upload page. The browser sends the file again for each step, so the server never keeps a copy."""

import time
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.csrf import csrf_exempt, csrf_protect

from casekeep.transcripts.digest import DEFAULT_READS, Digest, Options, read_digests
from casekeep.transcripts.importing import Importer
from casekeep.transcripts.pieces import Problem, UnreadableFileError
from casekeep.transcripts.subjects import DEFAULT_SUBJECT_FIELDS
from casekeep.transcripts.wording import listed
from cases.actions.history import IMPORTERS
from core.errors import Invalid, TooLarge
from core.pages import PageRequest, page, posted, submit
from core.uploads import OTHER_FIELDS, InMemory

LARGEST_FILE = 20 << 20
MOST_RUNS = 2000
# Well inside a web worker's time limit. The page asks again until the file is finished.
SECONDS_PER_REQUEST = 5
PREVIEWED = 8
USE_THE_COMMAND = "Split it, or use the import_transcripts command, which has no limit."
TOO_LARGE = f"The file is over {LARGEST_FILE >> 20} MiB. {USE_THE_COMMAND}"


class UploadForm(forms.Form):
    file = forms.FileField(
        label="Transcript file",
        help_text=f"JSON or JSON Lines, up to {LARGEST_FILE >> 20} MiB and {MOST_RUNS:,} runs.",
        widget=forms.FileInput({"data-largest": LARGEST_FILE, "data-too-large": TOO_LARGE}),
    )
    workflow = forms.CharField(help_text="The kind of work, such as support. It need not exist yet.")
    reads = forms.CharField(
        label="Tools that only read",
        initial=" ".join(DEFAULT_READS),
        required=False,
        help_text="A * stands for anything. Every other tool is taken to change something.",
    )
    subject_fields = forms.CharField(
        label="Fields that identify a person",
        initial=" ".join(DEFAULT_SUBJECT_FIELDS),
        required=False,
        help_text="Privacy requests find a case by their values.",
    )
    trust_receipts = forms.BooleanField(
        label="Count accepted writes as succeeded",
        required=False,
        help_text="Otherwise they are acknowledged: accepted by the tool, and not verified.",
    )


# The CSRF check reads the body, so it has to wait until the size is checked and the handler is set.
@csrf_exempt
@page(*IMPORTERS)
def upload(request: PageRequest) -> HttpResponse:
    length = request.headers.get("Content-Length", "")
    if length.isdecimal() and int(length) > LARGEST_FILE + OTHER_FIELDS:
        raise TooLarge(TOO_LARGE)
    request.upload_handlers = [InMemory(request, LARGEST_FILE)]
    return _upload(request)


@csrf_protect
def _upload(request: PageRequest) -> HttpResponse:
    sent = posted(request)
    initial = {"workflow": request.user.workflows[0]} if len(request.user.workflows) == 1 else {}
    form = UploadForm(sent, request.FILES if sent is not None else None, initial=initial)
    done = submit(form, lambda: _carry_out(request, **form.cleaned_data))
    context = {"title": "Import transcripts", "form": form, **(done.value if done else {})}
    return render(request, "transcripts/result.html" if request.htmx else "transcripts/upload.html", context)


def _carry_out(
    request: PageRequest, *, file: Any, workflow: str, reads: str, subject_fields: str, trust_receipts: bool
) -> dict[str, Any]:
    previewing = request.POST.get("step") != "import"
    importer = Importer(workflow=workflow, trust_receipts=trust_receipts, by=request.user, dry_run=previewing)
    items = _read(file, Options(listed(reads) or DEFAULT_READS, listed(subject_fields) or DEFAULT_SUBJECT_FIELDS))
    report, new = importer.report, []
    stop_at, unfinished = 0.0, False
    for item in items:
        if not report.cases:
            # Passing over what earlier requests imported does not use up this one's time.
            stop_at = time.monotonic() + SECONDS_PER_REQUEST
        elif not previewing and time.monotonic() > stop_at:
            unfinished = True
            break
        if importer.take(item) and isinstance(item, Digest):
            new.append(item)
    if not report.runs:
        raise Invalid({"file": report.why_empty()})
    before = request.POST.get("made", "")
    made = min(report.cases + (int(before[:9]) if before.isdecimal() else 0), report.runs)
    return {
        "previewing": previewing,
        "unfinished": unfinished,
        "workflow": workflow,
        "report": report,
        "made": made,
        "already_there": report.runs - made,
        "total": sum(isinstance(item, Digest) for item in items),
        "statuses": sorted(report.writes.items()),
        "tools": {"Writes": report.write_tools.most_common(50), "Reads": report.read_tools.most_common(50)},
        "samples": [
            {"digest": digest, "writes": [(write, report.status(write.result)) for write in digest.writes[:6]]}
            for digest in new[:PREVIEWED]
        ],
    }


def _read(file: Any, options: Options) -> list[Digest | Problem]:
    if file.size > LARGEST_FILE:
        raise Invalid({"file": TOO_LARGE})
    items: list[Digest | Problem] = []
    try:
        for item in read_digests(file.file, options):
            items.append(item)
            if len(items) > MOST_RUNS:
                raise Invalid({"file": _too_many(items)})
    except UnreadableFileError as error:
        raise Invalid({"file": str(error)}) from None
    return items


def _too_many(items: list[Digest | Problem]) -> str:
    if any(isinstance(item, Digest) for item in items):
        return f"The file holds more than {MOST_RUNS:,} runs. {USE_THE_COMMAND}"
    return "The file is not JSON or JSON Lines with messages in it."
