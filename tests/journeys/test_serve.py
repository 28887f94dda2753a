import json
import signal

import httpx

from tests.pictures import encoded, film


def send(api, made, seed):
    fields = {"captured_at": f"2026-03-02T08:00:{seed:02}Z", "sample": f"S{seed}"}
    files = {"image": ("a.png", encoded(film(seed).image))}
    assert (
        api.post(f"streams/{made['stream']}/frames/", data=fields, files=files).status_code == 201
    )


def listed(api, name):
    return api.get(f"{name}/").json()["results"]


def test_the_whole_loop_by_api_and_ctrl_c_leaves_nothing_behind(server):
    made, api = server.start().provision("mass")
    for seed in range(14):
        send(api, made, seed)
    rows = "".join(f"S{seed},{film(seed).mass_g:.2f}\n" for seed in range(14))
    files = {"file": ("lab.csv", f"sample,mass_g\n{rows}")}
    assert api.post(f"plants/{made['plant']}/lab-imports/", files=files).status_code == 201
    run = api.post(f"streams/{made['stream']}/training-runs/", json={"quantity": "mass"}).json()
    server.until(lambda: api.get(f"training-runs/{run['id']}/").json()["state"] == "done")
    assert len(listed(api, "comparisons")) == 14
    send(api, made, 50)
    server.until(lambda: [e["status"] for e in listed(api, "estimates")] == ["ok"] * 15)

    again, _ = server.provision("mass")
    assert (again["stream"], again["plant"]) == (made["stream"], made["plant"])
    assert again["token"] != made["token"]
    assert "Traceback" not in httpx.get(f"{server.url}/nowhere", trust_env=False).text
    assert server.command("serve", "--port", server.url.split(":")[-1]).returncode == 2
    assert len(server.children()) >= 4 and server.stop() == []
    assert server.process.returncode == 0 and "Traceback" not in server.log.read_text()
    assert server.log.read_text().endswith("Press Ctrl-C to stop.\n")


def test_killed_processes_lose_no_frame(server):
    made, api = server.start().provision("mass")
    (worker,) = [child for child in server.children() if child.cmdline()[-1] == "cpu"]
    for seed in range(20):
        send(api, made, seed)
        if seed == 10:
            worker.kill()
    server.until(lambda: len(listed(api, "estimates")) > 11)
    assert server.stop(signal.SIGKILL) == []
    _, api = server.start().provision("mass")
    server.until(lambda: len(listed(api, "estimates")) == 20)
    assert len({estimate["frame"] for estimate in listed(api, "estimates")}) == 20


def test_provision_keeps_nothing_of_a_bad_request(server):
    names = ["provision", "--org", "O", "--plant", "P", "--stream", "S", "--quantity", "psd"]
    assert server.command(*names, "--mm-per-px", "0", "--time-zone", "Asia/Tokyo").returncode == 2
    assert (
        server.command("add-user", "a@example.org", "--org", "O", "--role", "lab").returncode == 2
    )
    assert set(json.loads(server.command(*names, "--json").stdout)) == {"plant", "stream", "token"}
    added = server.command("add-user", "a@example.org", "--org", "O", "--role", "lab").stdout
    reset = server.command("reset-password", "A@example.org").stdout
    assert "Password: " in added and reset.startswith("Password: ") and reset not in added
