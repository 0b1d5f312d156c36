"""Settings → Reviewing."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _

from ironbrain.accounts.access import Caller
from ironbrain.accounts.decorators import member_page

DELAYS = {
    0: _("None: it leaves at once"),
    10: _("10 seconds"),
    30: _("30 seconds"),
    60: _("1 minute"),
    300: _("5 minutes"),
}


class Reviewing(forms.Form):
    seconds = forms.TypedChoiceField(label=_("Delay"), choices=DELAYS, coerce=int, widget=forms.RadioSelect)


@member_page
def reviewing(request: HttpRequest, caller: Caller) -> HttpResponse:
    form = Reviewing(request.POST or None, initial={"seconds": caller.membership.take_back_seconds})
    if not form.is_valid():
        return render(request, "outbox/reviewing.html", {"form": form})
    caller.membership.take_back_seconds = form.cleaned_data["seconds"]
    caller.membership.save(update_fields=["take_back_seconds"])
    messages.success(request, _("Saved."))
    return redirect("reviewing")
