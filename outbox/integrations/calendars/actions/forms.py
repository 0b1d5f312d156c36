from datetime import date, datetime, time
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from outbox.fields import LinesField

from ..ical.values import DAY, wall
from ..ical.zones import known_zone
from .content import Change, Details, Fields
from .wording import repeats_and_reminders

TIME_FIELDS = {"all_day", "start_day", "start_time", "end_day", "end_time", "time_zone"}


def _day(label: Any) -> forms.DateField:
    return forms.DateField(label=label, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))


def _time(label: Any) -> forms.TimeField:
    return forms.TimeField(label=label, required=False, widget=forms.TimeInput({"type": "time"}, "%H:%M"))


class AppointmentForm(forms.Form):
    template_name = "calendars/edit.html"

    summary = forms.CharField(label=_("Title"), max_length=1000, widget=forms.TextInput({"data-first": True}))
    calendar = forms.ChoiceField(label=_("Calendar"), required=False)
    all_day = forms.BooleanField(label=_("All day"), required=False)
    start_day, start_time = _day(_("First day")), _time(_("From"))
    end_day, end_time = _day(_("Last day")), _time(pgettext_lazy("time", "To"))
    time_zone = forms.CharField(label=_("Time zone"), required=False, max_length=100)
    location = forms.CharField(label=_("Location"), required=False, max_length=1000)
    recurrence = forms.CharField(
        label=_("Repeats"),
        required=False,
        max_length=1000,
        help_text=_("Such as “every 2 weeks on Monday until 2027-06-30”, or an RRULE."),
    )
    reminders = forms.CharField(label=_("Reminders"), required=False, help_text=_("Such as “15 minutes, 1 day”."))
    attendees = LinesField(
        label=_("Attendees"), required=False, widget=forms.Textarea({"rows": 2}), help_text=_("One on each line.")
    )
    description = LinesField(
        label=_("Description"), required=False, max_length=100_000, widget=forms.Textarea({"rows": 5})
    )

    def __init__(self, data: Any, change: Change, shown: Details, calendars: list[tuple[str, str]]) -> None:
        self.change, self.shown = change, shown
        super().__init__(data, initial=self._initial())
        self.fields["calendar"].choices = calendars  # type: ignore[attr-defined]
        if len(calendars) < 2:
            del self.fields["calendar"]
        if change.apply_to == "occurrence":
            del self.fields["recurrence"]

    def _initial(self) -> dict[str, Any]:
        shown = self.shown
        zone = known_zone(shown.time_zone) or known_zone(self.change.zone)
        start, end = (wall(moment).replace(second=0) for moment in shown.times(zone))
        return {
            "summary": " ".join(shown.summary.split()),
            "calendar": str(self.change.calendar_id),
            "all_day": shown.all_day,
            "start_day": start.date(),
            "start_time": None if shown.all_day else start.time(),
            "end_day": end.date() - DAY * shown.all_day,
            "end_time": None if shown.all_day else end.time(),
            "time_zone": str(zone),
            "location": shown.location.replace("\n", ", "),
            **repeats_and_reminders(shown),
            "attendees": "\n".join(shown.attendees),
            "description": shown.description,
        }

    def clean(self) -> None:
        typed = self.cleaned_data
        for name in ("start_time", "end_time"):
            if not typed.get("all_day") and name in typed and typed[name] is None:
                self.add_error(name, _("Give a time, or choose “All day”."))
        if typed.get("start_day") and typed.get("end_day") and typed["end_day"] < typed["start_day"]:
            self.add_error("end_day", _("The last day is before the first."))
        if self._ends_too_early():
            self.add_error("end_time", _("The end is not after the start."))

    def _ends_too_early(self) -> bool:
        typed = self.cleaned_data
        if TIME_FIELDS.intersection(self.errors) or TIME_FIELDS.isdisjoint(self.changed_data) or typed["all_day"]:
            return False
        return bool((typed["end_day"], typed["end_time"]) <= (typed["start_day"], typed["start_time"]))

    def asked(self) -> Fields:
        """What was proposed, with the fields that the person changed. The others keep their exact value."""
        changed: dict[str, Any] = {n: self.cleaned_data[n] for n in self.changed_data if n in Fields.model_fields}
        changed |= {name: changed[name].split("\n") for name in ("reminders", "attendees") if name in changed}
        return self.change.asked.model_copy(update=changed | self._times())

    def _times(self) -> dict[str, Any]:
        typed, asked = self.cleaned_data, self.change.asked
        if not TIME_FIELDS.intersection(self.changed_data):
            # Spelled out, since "tomorrow" may no longer be the day that was shown.
            return {"start": self.shown.start, "end": self.shown.end} if asked.start or asked.end else {}
        start, end = (
            datetime.combine(typed[f"{edge}_day"], typed[f"{edge}_time"] or time()) for edge in ("start", "end")
        )
        first, last = (start.date(), min(end.date(), date.max - DAY) + DAY) if typed["all_day"] else (start, end)
        zone = typed["time_zone"] or None
        return {"start": first.isoformat(), "end": last.isoformat(), "all_day": typed["all_day"], "time_zone": zone}
