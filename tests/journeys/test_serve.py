import json

import httpx

from tests.api_steps import estimate_statuses, listed, send_film, send_weighed_samples, train_mass


def test_the_whole_loop_by_api_and_ctrl_c_leaves_nothing_behind(server):
    made, api = server.start().provision("mass")
    send_weighed_samples(api, made, 14)
    train_mass(server, api, made)
    assert len(listed(api, "comparisons")) == 14
    send_film(api, made, 50)
    server.until(lambda: estimate_statuses(api) == ["ok"] * 15)

    again, _ = server.provision("mass")
    assert again["stream"] == made["stream"]
    assert again["plant"] == made["plant"]
    assert again["token"] != made["token"]
    assert "Traceback" not in httpx.get(f"{server.url}/nowhere", trust_env=False).text
    taken_port = server.url.split(":")[-1]
    assert server.command("serve", "--port", taken_port).returncode == 2
    assert len(server.children()) >= 4
    assert server.stop() == []
    assert server.process.returncode == 0
    assert "Traceback" not in server.log.read_text()
    assert server.log.read_text().endswith("Press Ctrl-C to stop.\n")


def test_provision_keeps_nothing_of_a_bad_request(server):
    names = ["provision", "--org", "O", "--plant", "P", "--stream", "S", "--quantity", "psd"]
    assert server.command(*names, "--mm-per-px", "0", "--time-zone", "Asia/Tokyo").returncode == 2
    add_user = ["add-user", "a@example.org", "--org", "O", "--role", "lab"]
    assert server.command(*add_user).returncode == 2
    made = json.loads(server.command(*names, "--json").stdout)
    assert set(made) == {"plant", "stream", "token"}
    added = server.command(*add_user).stdout
    reset = server.command("reset-password", "A@example.org").stdout
    assert "Password: " in added
    assert reset.startswith("Password: ")
    assert reset not in added
