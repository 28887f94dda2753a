"""Lets `parts/checklist.html` work on any page that has a stream."""

from django import template

from frontend.checklist import checklist_of

register = template.Library()
register.simple_tag(checklist_of)
