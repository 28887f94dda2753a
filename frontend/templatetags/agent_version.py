"""Lets `parts/agent_version.html` work on any page that has a stream's link."""

from django import template

from beltlab.agent_package.contents import agent_version

register = template.Library()
register.simple_tag(agent_version)
