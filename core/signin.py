"""Signing in and out, and changing one's own password."""

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash, views
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.debug import sensitive_post_parameters

from core.actions.actors import set_password
from core.pages import PageRequest, page, posted, submit

PASSWORD_ADVICE = "At least 12 characters, and not a common password."


class SignInForm(AuthenticationForm):
    error_messages = {
        **AuthenticationForm.error_messages,
        "invalid_login": "That name and password do not match an active account. Check both and try again.",
    }


@sensitive_post_parameters()
@page()
def change_password(request: PageRequest) -> HttpResponse:
    person = request.user
    form = PasswordChangeForm(person, posted(request))
    form.fields["old_password"].label = "Current password"
    form.fields["new_password1"].help_text = PASSWORD_ADVICE
    form.fields["new_password2"].label = "New password again"
    form.fields["new_password2"].help_text = ""
    if submit(form, lambda: set_password(person=person, password=form.cleaned_data["new_password1"], by=person)):
        update_session_auth_hash(request, person)
        messages.success(request, "Your password is changed, and you are signed out everywhere else.")
        return redirect("/")
    context = {"title": "Change password", "submit": "Change password", "form": form}
    return render(request, "core/form_page.html", context)


urlpatterns = [
    path("login/", views.LoginView.as_view(form_class=SignInForm, redirect_authenticated_user=True), name="login"),
    path("logout/", views.LogoutView.as_view(), name="logout"),
    path("password/", change_password, name="password_change"),
]
