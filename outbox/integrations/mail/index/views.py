from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from ironbrain.accounts.access import Caller, access_account
from ironbrain.accounts.decorators import member_page
from ironbrain.api.downloads import DownloadView, file_response
from outbox.integrations.mail.index import originals
from outbox.integrations.mail.index.operations import email_of
from outbox.integrations.mail.index.reading.results import AttachmentContent
from outbox.integrations.mail.index.templatetags.mailindex import sync_progress


class Download(DownloadView):
    operation = "get_attachment"

    def file(self, caller: Caller, result: AttachmentContent) -> HttpResponse:
        return file_response(result.name, originals.fetch_attachment(*email_of(caller, result.email_id), result.id))


@member_page
def progress(request: HttpRequest, caller: Caller, account_id: UUID) -> HttpResponse:
    return render(request, "mailindex/progress.html", sync_progress(access_account(caller, "mail", account_id)))
