"""What stands between the network and Django, so that no caller can hold up another.

All waiting is done on an event loop: for a body, for a free thread, and for a slow reader. Django
gets a thread only once the request is whole. `application.py` has a request's steps.
"""
