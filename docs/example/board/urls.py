from django.urls import path

from . import pages

urlpatterns = [
    path("connections/board/new", pages.connect, name="board-connect"),
    path("connections/board/<uuid:account_id>", pages.account, name="board-account"),
]
