"""Episodes of trouble, and telling people and programs about them.

The way of an alert:

1. `episodes.py`: another app starts or ends an episode, which is one `Alert`.
2. `deliveries.py` stores a `Delivery` for each webhook and each person (`subscriptions.py`), in
   the same transaction, and announces `DeliveriesCreated`.
3. `pipeline/telling.py` turns that into jobs, and a worker runs them:
   `mailing.mail_alerts` for people, and `calling.call_webhooks` for programs.
4. `attempts.py` stores how each went. After a failure it announces `DeliveriesPostponed`, which
   leads back to step 3.
"""
