"""Only the routes of django-allauth that Casekeep uses. Nobody signs up, or edits their own email address."""

from allauth.account import views as account
from allauth.mfa.base import views as second_step
from allauth.mfa.recovery_codes.views import view_recovery_codes
from django.urls import path, re_path

from core.signin import company, views

sign_in = views.SignIn.as_view()

urlpatterns = [
    path("login/", sign_in, name="login"),
    path("login/", sign_in, name="account_login"),
    path("login/code/", second_step.authenticate, name="mfa_authenticate"),
    path("logout/", account.logout, name="logout"),
    path("oidc/<slug:provider_id>/", company.leave_for_provider, name="openid_connect_login"),
    path("oidc/<slug:provider_id>/callback/", company.return_from_provider, name="openid_connect_callback"),
    path("confirm/", account.reauthenticate, name="account_reauthenticate"),
    path("confirm/code/", second_step.reauthenticate, name="mfa_reauthenticate"),
    path("password/", views.change_password, name="password_change"),
    path("password/reset/", views.ask_for_reset, name="account_reset_password"),
    path("password/reset/sent/", account.password_reset_done, name="account_reset_password_done"),
    re_path(
        r"^password/reset/(?P<uidb36>[0-9a-f]{32})/(?P<key>set-password)/$",
        views.ChoosePassword.as_view(),
        name="account_reset_password_from_key",
    ),
    path("security/", views.Security.as_view(), name="mfa_index"),
    path("security/on/", views.TurnOn.as_view(), name="mfa_activate_totp"),
    path("security/off/", views.TurnOff.as_view(), name="mfa_deactivate_totp"),
    path("security/codes/", view_recovery_codes, name="mfa_view_recovery_codes"),
    path("security/codes/new/", views.NewCodes.as_view(), name="mfa_generate_recovery_codes"),
]
