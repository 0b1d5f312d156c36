from django.urls import path
from django.utils.translation import gettext_lazy as _

from ironbrain import navigation
from ironbrain.navigation import Entry
from outbox.managed.pages import tabs

from .pages import downloads, emails, runs

navigation.main.add(Entry(_("Inboxes"), "inbox-inboxes", icon="mail", order=15, also_under=("/inbox/",)))
tabs.add(Entry(_("Inboxes"), "inbox-inboxes", order=10))
tabs.add(Entry(_("Emails"), "inbox-emails", order=20))
tabs.add(Entry(_("Built-in agents"), "inbox-agents", order=30))
tabs.add(Entry(_("Runs"), "inbox-runs", order=40))

urlpatterns = [
    *emails.inboxes.urls(),
    path("inbox/emails", emails.overview, name="inbox-emails"),
    path("inbox/emails/<uuid:email_id>", emails.detail, name="inbox-email"),
    path("inbox/emails/<uuid:email_id>/download", emails.download, name="inbox-email-download"),
    path("inbox/emails/<uuid:email_id>/reprocess", emails.reprocess, name="inbox-email-reprocess"),
    path("inbox/emails/<uuid:email_id>/delete", emails.delete, name="inbox-email-delete"),
    *runs.agents.urls(),
    path("inbox/agents/<uuid:row_id>/trial", runs.trial, name="inbox-agent-trial"),
    path("inbox/runs", runs.overview, name="inbox-runs"),
    path("inbox/runs/<uuid:run_id>", runs.detail, name="inbox-run"),
    path("api/inbox/emails/<emailId>/raw", downloads.Download.as_view(), name="inbox-email-raw"),
    path("api/inbox/inboxes/<inboxId>/pipe", downloads.Pipe.as_view(), name="inbox-pipe"),
]
