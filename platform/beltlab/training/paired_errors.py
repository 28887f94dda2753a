from beltlab.training.replaying import replay as replay  # MOVED
