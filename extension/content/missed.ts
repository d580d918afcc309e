/** Said by the page or by the service worker, whichever notices first. */
export const FILE_MISSED = "The file that you choose is not recorded. Backseat will ask for one at this step.";
