"""Starting the server, wherever the operator happens to be."""


def test_a_module_in_the_current_folder_replaces_none_of_beltlabs(server, tmp_path, monkeypatch):
    (tmp_path / "estimators.py").write_text("raise SystemExit('A file of the operator has run.')")
    monkeypatch.chdir(tmp_path)
    server.start_web_only()
    assert server.is_running
    assert "has run" not in server.log.read_text()
