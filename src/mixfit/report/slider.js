const slider = document.getElementById("step");
const frames = document.querySelectorAll("#replay figure");
if (slider) {
  const show = () => frames.forEach((frame, place) => { frame.hidden = place != slider.value; });
  slider.addEventListener("input", show);
  addEventListener("pageshow", show);  // after Back, a browser may restore the value silently
  slider.parentElement.hidden = false;
  show();
}
