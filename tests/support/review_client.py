"""A signed-in client of the review API for one movie."""

from django.test import Client

from mediaindex.models import User


class ReviewClient:
    def __init__(self, name, movie, role="reviewer"):
        self.client, self.movie_url = Client(), f"/api/movies/{movie.id}"
        self.client.force_login(User.objects.create(username=name, role=role))

    @property
    def summary(self):
        return self.client.get(f"{self.movie_url}/review/").json()

    @property
    def scenes(self):
        return [(s["start_s"], s["end_s"], s["state"]) for s in self.summary["scenes"]]

    def get(self, url):
        return self.client.get(url).json()

    def put(self, url, **body):
        return self.client.put(url, body, "application/json")

    def patch(self, url, **body):
        return self.client.patch(url, body, "application/json")

    def post(self, url, **body):
        return self.client.post(url, body, "application/json")

    def submit_decision(self, scene, action="decide", **edits):
        scene = self.summary["scenes"][scene] if isinstance(scene, int) else scene
        return self.post(
            f"/api/scenes/{scene['id']}/{action}/", revision=scene["revision"], **edits
        )

    def add_scene(self, start_s, end_s, **fields):
        return self.post(f"{self.movie_url}/scenes/", start_s=start_s, end_s=end_s, **fields)

    def undo(self, change=None):
        return self.post(f"/api/changes/{(change or self.summary['undoable'])['id']}/undo/")

    def sign_off(self, summary=None, **fields):
        return self.post(
            f"{self.movie_url}/sign-off/", revision=(summary or self.summary)["revision"], **fields
        )

    def confirm_all(self):
        for scene in self.summary["scenes"]:
            assert self.submit_decision(scene, verdict="confirmed").status_code == 200
