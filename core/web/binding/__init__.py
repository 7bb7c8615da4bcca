"""Every form that changes something is bound to the state that it showed, and works once.

    @form_page(Role.PRIVACY, lock=row_lock(Hold, "hold_id"))
    def release(request: PageRequest, hold_id: UUID) -> HttpResponse:
        hold, form = get_object_or_404(Hold, pk=hold_id), ReasonForm(posted(request))
        shown = shows(request, {"Released": hold.released_at})
        if shown.submit(form, lambda: release_hold(hold_id=hold_id, by=request.user, **form.cleaned_data)):
            return redirect("holds")
        return render(request, "core/form_page.html", {"title": "Release the hold", "form": form})

The template has `{% form_token %}` in place of `{% csrf_token %}`. When the form is sent:

- If the state has changed, nothing is done. The page lists the changes and keeps what was typed.
- If it was already sent unchanged, it gets the first redirect and messages again, so these must hold no content.
- If it was carried out and then edited, or its token is missing or over 24 hours old, nothing is done.
- If it is invalid, or its action refuses, its token stays good.

A view that redirects without having acted must say why in a message that is not a success, or it is rolled back.
"""

from core.web.binding.decorator import form_page, row_lock
from core.web.binding.shown import Shown, shows
from core.web.binding.states import digest

__all__ = ["Shown", "digest", "form_page", "row_lock", "shows"]
