from django import template

from outbox.invisible import reveal

register = template.Library()
register.filter("reveal", reveal)
