from django.urls import re_path

from mcpserver.view import mcp

# Each spelling answers itself, since clients do not follow a redirect of a POST.
urlpatterns = [re_path(r"^(?:api/)?mcp/?\Z", mcp)]
