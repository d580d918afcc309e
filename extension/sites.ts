/** What counts as a site: the same two rules as in the backend's `sites.py`. */

export function isWeb(url: string): boolean {
  return /^https?:\/\//i.test(url);
}

/** Returns an address's host without `www.`, with its port if that is not the default. Null unless it is http(s). */
export function siteOf(url: string): string | null {
  const address = url.replace(/^blob:/, "");
  return isWeb(address) && URL.canParse(address) ? new URL(address).host.replace(/^www\.|\.(?=:|$)/g, "") : null;
}

/** Whether a rule applies to a site. A rule holds for subdomains too, and for every port unless it names one. */
export function covers(rule: string, site: string): boolean {
  return [site, site.replace(/:\d+$/, "")].some((each) => each === rule || each.endsWith(`.${rule}`));
}
