from django.contrib.auth.views import LogoutView
from django.urls import path

from mediaindex.accounts import api, views

urlpatterns = [
    path("account/", views.show_account, name="account"),
    path("accounts/", views.show_accounts, name="accounts"),
    path("password/", views.PasswordPageView.as_view(), name="password"),
    path("login/", views.SignInView.as_view(), name="login"),
    path("login/oidc/", views.start_single_sign_on, name="oidc-login"),
    path("login/oidc/callback/", views.finish_single_sign_on, name="oidc-callback"),
    path("logout/", LogoutView.as_view(), name="logout"),
]
api_urlpatterns = [
    path("account/", api.AccountView.as_view(), name="account"),
    path("account/password/", api.PasswordView.as_view()),
    path("account/tokens/", api.TokenListView.as_view(), name="token-list"),
    path("account/tokens/<int:pk>/", api.TokenView.as_view(), name="token-detail"),
    path("users/", api.UserListView.as_view(), name="user-list"),
    path("users/<int:pk>/", api.UserView.as_view(), name="user-detail"),
    path("users/<int:pk>/reset-password/", api.PasswordResetView.as_view(), name="user-reset"),
]
