from django import template

from ironbrain.server.health import workers_answer

register = template.Library()
register.simple_tag(workers_answer)
