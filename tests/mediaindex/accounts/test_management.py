"""Managing accounts through the API."""

from django.test import Client


def test_an_admin_manages_accounts_without_overwriting_or_locking_out(admin_client, admin_user):
    def send_json(method, url, **body):
        return getattr(admin_client, method)(url, body, "application/json")

    password = send_json("post", "/api/users/", username="ada", role="reviewer").json()["secret"]
    ada = Client()
    ada.post("/login/", {"username": "ada", "password": password})
    assert ada.get("/api/account/").json()["role"] == "reviewer"
    assert ada.get("/api/users/").status_code == ada.get("/accounts/").status_code == 403
    assert send_json("post", "/api/users/", username="ada").status_code == 400

    own, row = admin_client.get("/api/users/").json()["results"]
    url = f"/api/users/{row['id']}/"
    assert (
        send_json("patch", url, revision=row["revision"], is_active=False).json()["role"]
        == "reviewer"
    )
    assert send_json("patch", url, revision=row["revision"], role="admin").status_code == 409
    assert ada.get("/api/account/").status_code == 401

    url = f"/api/users/{own['id']}/"
    assert (
        "no admin would be left"
        in send_json("patch", url, revision=own["revision"], role="viewer").text
    )
    send_json("post", f"{url}reset-password/")
    assert "What each role may do" in admin_client.get("/accounts/").text
