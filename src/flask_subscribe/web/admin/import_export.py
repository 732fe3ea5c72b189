"""Importing an upload, after a preview, and downloading the export."""

from itertools import chain, islice
from typing import IO

from flask import Response, abort, request, stream_with_context
from flask.typing import ResponseReturnValue

from ...actions import imports
from ...errors import InvalidInput
from ...import_export import exporter, uploads
from ...import_export.questions import OpenQuestions
from ...store import session
from .blueprint import done, page
from .forms import ImportForm

PROBLEMS_SHOWN = 200


def import_list() -> ResponseReturnValue:
    form = ImportForm()
    if not form.validate():
        abort(400)
    if not form.is_submitted():
        return _show(form)
    if sent := [(file.filename, file.stream) for file in form.files.data or ()]:
        try:
            with session.transaction():
                uploads.discard(form.upload.data)
                form.upload.data = uploads.keep(sent)
        except InvalidInput as error:
            return _show(form, 400, error=str(error))
        form.column.data = []  # any answers were about the files that these replace
    if files := uploads.fetch(form.upload.data):
        return _run(form, files)
    form.upload.data = ""
    return _show(
        form, 400, error="Choose a file. An upload is kept for an hour, and imported once."
    )


def _run(form: ImportForm, files: list[tuple[str, IO[bytes]]]) -> ResponseReturnValue:
    """Import runs only what the page has previewed. Anything else gets a new preview."""
    is_pressed = form.action.data == "import"
    importing = is_pressed and form.previewed.data == form.fingerprint
    try:
        with imports.import_files(
            files,
            form.status.data or None,
            form.answers,
            dry_run=not importing,
            limit=uploads.MAX_UNPACKED,
        ) as result:
            problems = list(islice(result.problems, PROBLEMS_SHOWN))
    except OpenQuestions as asked:
        return _show(form, 400, items=asked.items, status_needed=asked.status_needed)
    except InvalidInput as error:
        return _show(form, 400, error=str(error))
    if importing:
        with session.transaction():
            uploads.discard(form.upload.data)
        counts = "; ".join(f"{count:,} {outcome}" for outcome, count in result.counts.items())
        return done(f"Imported: {counts}. {result.pace}", "subscribers")
    return _show(form, result=result, items=result.items, problems=problems, changed=is_pressed)


def _show(form: ImportForm, code: int = 200, **variables: object) -> Response:
    chosen = {"upload": form.upload.data, "chosen": form.status.data, "answers": form.answers}
    return page("import", code, **chosen, fingerprint=form.fingerprint, **variables)


def export() -> Response:
    format = request.args.get("format", "csv")
    if format not in exporter.FORMATS:
        abort(400)
    # Without a byte order mark, Excel does not take a CSV for UTF-8.
    mark = ["\ufeff"] if format == "csv" else []
    return Response(
        stream_with_context(chain(mark, exporter.export(format))),
        mimetype="text/csv" if format == "csv" else "application/json",
        headers={"Content-Disposition": f"attachment; filename=subscribers.{format}"},
    )
