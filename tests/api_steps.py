"""What a camera, a lab and a data scientist do by the API of a real server.

`made` is what `Server.provision` returns: the ids of the plant and the stream.
"""

from tests.pictures import encoded, film


def send_film(api, made, seed):
    """Send a photo of film, as the sample S`seed`."""
    fields = {"captured_at": f"2026-03-02T08:00:{seed:02}Z", "sample": f"S{seed}"}
    files = {"image": ("a.png", encoded(film(seed).image))}
    answer = api.post(f"streams/{made['stream']}/frames/", data=fields, files=files)
    assert answer.status_code == 201


def send_weighed_samples(api, made, count):
    """Send that many photos, and then a lab file with their masses."""
    rows = ["sample,mass_g\n"]
    for seed in range(count):
        send_film(api, made, seed)
        rows.append(f"S{seed},{film(seed).mass_g:.2f}\n")
    files = {"file": ("lab.csv", "".join(rows))}
    answer = api.post(f"plants/{made['plant']}/lab-imports/", files=files)
    assert answer.status_code == 201


def train_mass(server, api, made):
    run = api.post(f"streams/{made['stream']}/training-runs/", json={"quantity": "mass"}).json()
    server.until(lambda: api.get(f"training-runs/{run['id']}/").json()["state"] == "done")


def listed(api, name):
    """Fetch the first page of a list."""
    return api.get(f"{name}/").json()["results"]


def estimate_statuses(api):
    return [estimate["status"] for estimate in listed(api, "estimates")]
