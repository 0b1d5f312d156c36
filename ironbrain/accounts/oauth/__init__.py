"""How agents get access: OAuth 2.1 through django-oauth-toolkit, personal tokens, and the pages for both."""
