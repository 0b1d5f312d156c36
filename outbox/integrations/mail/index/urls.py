from django.urls import path

from outbox.integrations.mail.index import views

urlpatterns = [
    path("api/mail/emails/<emailId>/attachments/<attachmentId>/file", views.Download.as_view(), name="mail-attachment"),
    path("connections/mail/<uuid:account_id>/progress", views.progress, name="mail-progress"),
]
