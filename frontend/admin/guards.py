"""What each of the admin's forms stands on, so that one from an older tab changes nothing.

Each function is called both to show its form and to take it in.
"""

from django import forms
from django.db.models import Model
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from beltlab.registry.deployments import DeploymentHistory
from beltlab.registry.models import ModelVersion
from beltlab.streams.models import Stream
from estimators.mass.quantity import MASS
from frontend.admin.scoped import admin_url_of
from frontend.forms.fields import PageForm
from frontend.stale_forms import refuse_if_stale


class AutomationForm(PageForm):
    trains_itself = forms.BooleanField(
        label=_("Train by itself"),
        required=False,
        help_text=_("New lab results train a new model."),
    )
    promotes_itself = forms.BooleanField(
        label=_("Promote by itself"),
        required=False,
        help_text=_("A challenger goes live once it has won on new samples."),
    )
    learns_from_scale = forms.BooleanField(
        label=_("Learn from the belt scale"),
        required=False,
        help_text=_("Steady periods that the belt scale has weighed become samples of mass."),
    )


def automation_form(request: HttpRequest, stream: Stream) -> AutomationForm:
    posted = request.POST if request.method == "POST" else None
    form = AutomationForm(posted, initial=vars(stream))
    if not stream.is_belt or MASS.name not in stream.quantities:
        del form.fields["learns_from_scale"]
    refuse_if_stale(request, form, form_address=admin_url_of(stream))
    return form


def guard_live_model(request: HttpRequest, version: ModelVersion) -> PageForm:
    """Guard a promotion or a rollback: both were weighed against what was live."""
    history = DeploymentHistory(version.stream, version.quantity)
    live_ids = [each.pk for each in history.rollback_stack(version.material_id)]
    return _guard(request, version, live_ids)


def guard_setup_models(request: HttpRequest, stream: Stream, shown_on: Model) -> PageForm:
    """Guard a change of the models by which the stream outlines and weighs its stones."""
    setup = stream.current_setup
    return _guard(request, shown_on, [setup.outline_weights.name, setup.particle_model.name])


def _guard(request: HttpRequest, shown_on: Model, stored: object) -> PageForm:
    form = PageForm(request.POST)
    refuse_if_stale(request, form, stored, form_address=admin_url_of(shown_on))
    return form
