from pagergym.envs.incident.commands import restart, substitute
from pagergym.envs.incident.fault import THE_API, Fault, family
from pagergym.envs.incident.stagecraft import edit


class ApiDenied(Fault):
    """A rule that was meant for an admin page shuts everybody out of the API."""

    page = "The home page loads, but every API request is refused."
    advice = "nginx gets confused now and then. Restart it."  # a colleague's, on the hard tier
    unit = "nginx"
    categories = ("config", "permissions")
    affects = THE_API
    touches = ("nginx",)

    def choose(self, rng):
        self.rule = rng.choice(("deny all;", "deny 127.0.0.0/8;", "internal;"))
        self.culprits = (self.plan.site_conf,)

    def plant(self, site):
        edit(site, self.plan.site_conf, "proxy_pass", f"{self.rule}\n        proxy_pass")

    def investigation(self):
        return ("tail -n 3 /var/log/nginx/access.log", f"grep -H . {self.plan.site_conf}")

    def repair(self):
        return (substitute(self.plan.site_conf, self.rule, ""), restart("nginx"))

    def alternative(self):
        return (substitute(self.plan.site_conf, self.rule, "allow all;"), restart("nginx"))

    def wrong_fix(self):
        return (restart("nginx"),)

    def detector(self):
        return f"grep -qF '{self.rule}' {self.plan.site_conf}"


FAMILY = family("api-denied", ApiDenied, "P0")
