"""The upload page. The browser sends the file again for each step, so the server never keeps a copy."""

import time
from typing import Any

from django import forms
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.views.decorators.csrf import csrf_exempt, csrf_protect

from casekeep.integrations.transcripts.digest import DEFAULT_READS, Digest, Options, read_digests
from casekeep.integrations.transcripts.importing import Importer
from casekeep.integrations.transcripts.pieces import Problem, UnreadableFileError
from casekeep.integrations.transcripts.subjects import DEFAULT_SUBJECT_FIELDS
from casekeep.integrations.transcripts.wording import listed
from cases.actions.history import IMPORTERS
from core.errors import Invalid, TooLarge
from core.tables.encodings import ENCODING_HELP, encoding_of
from core.web.binding import form_page, shows
from core.web.pages import PageRequest, page, posted, submit
from core.web.uploads import OTHER_FIELDS, InMemory

MAX_FILE_BYTES = 20 << 20
MAX_RUNS = 2000
# Well inside a web worker's time limit. The page asks again until the file is finished.
SECONDS_PER_REQUEST = 5
MAX_PREVIEWED = 8
USE_THE_COMMAND = "Split it, or use the import_transcripts command, which has no limit."
TOO_LARGE = f"The file is over {MAX_FILE_BYTES >> 20} MiB. {USE_THE_COMMAND}"


class UploadForm(forms.Form):
    file = forms.FileField(
        label="Transcript file",
        help_text=f"JSON or JSON Lines, up to {MAX_FILE_BYTES >> 20} MiB and {MAX_RUNS:,} runs.",
        widget=forms.FileInput({"data-largest": MAX_FILE_BYTES, "data-too-large": TOO_LARGE}),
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
    encoding = forms.CharField(required=False, help_text=ENCODING_HELP)
    trust_receipts = forms.BooleanField(
        label="Count accepted writes as succeeded",
        required=False,
        help_text="Otherwise they are acknowledged: accepted by the tool, and not verified.",
    )


# The CSRF check reads the body, so it has to wait until the size is checked and the handler is set.
@csrf_exempt
@page(*IMPORTERS, harmless_post="It only checks the size, and hands on to the form page below.")
def upload(request: PageRequest) -> HttpResponseBase:
    length = request.headers.get("Content-Length", "")
    if length.isdecimal() and int(length) > MAX_FILE_BYTES + OTHER_FIELDS:
        raise TooLarge(TOO_LARGE)
    request.upload_handlers = [InMemory(request, MAX_FILE_BYTES)]
    return _upload(request)


@csrf_protect
@form_page(*IMPORTERS, lock=None, atomic=False)
def _upload(request: PageRequest) -> HttpResponse:
    sent = posted(request)
    initial = {"workflow": request.user.workflows[0]} if len(request.user.workflows) == 1 else {}
    form = UploadForm(sent, request.FILES if sent is not None else None, initial=initial)
    shown = shows(request)
    send = shown.submit if request.POST.get("step") == "import" else submit
    done = send(form, lambda: _preview_or_import(request, **form.cleaned_data))
    context = {"title": "Import transcripts", "form": form, **(done.value if done else {})}
    return render(request, "transcripts/result.html" if request.htmx else "transcripts/upload.html", context)


def _preview_or_import(
    request: PageRequest, *, file: Any, workflow: str, trust_receipts: bool, **typed: str
) -> dict[str, Any]:
    previewing = request.POST.get("step") != "import"
    importer = Importer(workflow=workflow, trust_receipts=trust_receipts, by=request.user, dry_run=previewing)
    encoding, reads = encoding_of(file.file, typed["encoding"]), listed(typed["reads"]) or DEFAULT_READS
    options = Options(reads, listed(typed["subject_fields"]) or DEFAULT_SUBJECT_FIELDS, encoding)
    items = _read(file, options)
    report, new = importer.report, []
    stop_at, unfinished = 0.0, False
    for item in items:
        if not report.cases:
            # Passing over what earlier requests imported does not use up this one's time.
            stop_at = time.monotonic() + SECONDS_PER_REQUEST
        elif not previewing and time.monotonic() > stop_at:
            unfinished = True
            break
        if taken := importer.import_run(item):
            new.append(taken)
    if not report.runs:
        raise Invalid({"file": report.empty_reason()})
    before = request.POST.get("made", "")
    made = min(report.cases + (int(before[:9]) if before.isdecimal() else 0), report.runs)
    return {
        "previewing": previewing,
        "unfinished": unfinished,
        "workflow": workflow,
        "encoding": encoding,
        "report": report,
        "made": made,
        "already_there": report.runs - made,
        "total": sum(isinstance(item, Digest) for item in items),
        "statuses": sorted(report.writes.items()),
        "tools": {"Writes": report.write_tools.most_common(50), "Reads": report.read_tools.most_common(50)},
        "samples": [
            {"digest": digest, "writes": [(write, report.status(write.result)) for write in digest.writes[:6]]}
            for digest in new[:MAX_PREVIEWED]
        ],
    }


def _read(file: Any, options: Options) -> list[Digest | Problem]:
    if file.size > MAX_FILE_BYTES:
        raise Invalid({"file": TOO_LARGE})
    items: list[Digest | Problem] = []
    try:
        for item in read_digests(file.file, options):
            items.append(item)
            if len(items) > MAX_RUNS:
                raise Invalid({"file": _too_many(items)})
    except UnreadableFileError as error:
        raise Invalid({"file": str(error)}) from None
    return items


def _too_many(items: list[Digest | Problem]) -> str:
    if any(isinstance(item, Digest) for item in items):
        return f"The file holds more than {MAX_RUNS:,} runs. {USE_THE_COMMAND}"
    return "The file is not JSON or JSON Lines with messages in it."
