from frontend.views.audit_log import audit_log as audit_log  # MOVED
from frontend.views.usage import usage as usage  # MOVED
