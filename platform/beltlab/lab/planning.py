from beltlab.lab.plans import Changed as Changed  # MOVED
