// The interactive viewer: a canvas for each plane, with one shared 3-D cursor.
//
// viewer.py and each analysis's scene.py build the scene, which has these fields:
//   planes, bounds, world, colours  See make_scene in viewer.py.
//   layers, grey_levels             See encode_layers in viewer.py. Plain points have no layers.
//   unit, step                      The unit of length, and the cursor's step along each axis.
//   items                           For each region or cluster: its centre, and the half_width of its zoomed
//                                   view (a number, one for each axis, or null for no zoom). A region also has
//                                   a window and its inner, mean and outer boundaries.
//   window, triangles               Regions: the initial display window, and the mesh shared by all boundaries.
//   has_slice_indices               Regions: whether slices are identified by index rather than by coordinate.
//   foci                            Foci: positions, labels and, with studies, study_indices and study_names.
//   slab_half_thickness             Foci in the brain: the maximum distance from a slice of a displayed focus.
//   has_independent_scales          Plain points: whether each axis is scaled separately to fill the canvas.

const SCROLL_PIXELS_PER_SLICE = 40;
const SCROLL_PIXELS_PER_LINE = 100;
const HOVER_RADIUS_PIXELS = 6;
const CLUSTER_OVERLAY_OPACITY = 0.8;
const PROBABILITY_OVERLAY_OPACITY = 0.3;

const getElement = (id) => document.getElementById(id);
const scene = await decodeArrays(JSON.parse(getElement("scene").textContent));
const hasImage = scene.layers.length > 0;
const hasSlices = hasImage && scene.planes.length > 1;
const palette = scene.colours.map((hex) => [1, 3, 5].map((offset) => parseInt(hex.slice(offset, offset + 2), 16)));

const getColour = (index) => scene.colours[index % scene.colours.length];
const isChecked = (id) => getElement(id)?.checked ?? true;
const getBoxCentre = ([low, high]) => low.map((value, axis) => (value + high[axis]) / 2);
const getFocusPosition = (index) => scene.foci.positions.subarray(3 * index, 3 * index + 3);
const formatCluster = (label) => (label ? `cluster ${label}` : "no cluster");

const state = { cursor: getBoxCentre(scene.bounds), viewBox: scene.bounds };

// Return the first and last slice indices along `axis`.
function getSliceRange(axis) {
  const [start, stop] = scene.bounds.map((corner) => Math.round(corner[axis] / scene.step[axis] + 0.5));
  return [start, stop - 1];
}

function moveCursor(point) {
  const snapToSlice = (position, axis) => {
    const [first, last] = getSliceRange(axis);
    return Math.min(Math.max(Math.round(position / scene.step[axis]), first), last) * scene.step[axis];
  };
  state.cursor = hasImage ? point.map(snapToSlice) : point;
  getElement("readout").textContent = describePoint(state.cursor);
  panels.forEach((panel) => panel.draw());
}

// Zoom to a region or cluster, or reset the view if `index` is null.
function selectItem(index) {
  const item = scene.items[index];
  const getHalfWidth = (axis) => item.half_width[axis] ?? item.half_width;
  const getCorner = (sign) => item.centre.map((value, axis) => value + sign * getHalfWidth(axis));
  state.viewBox = item?.half_width ? [-1, 1].map(getCorner) : scene.bounds;
  setWindow(item?.window ?? scene.window);
  for (const row of itemRows) row.setAttribute("aria-current", Number(row.dataset.item) === index);
  moveCursor(item?.centre ?? state.cursor);
}

// Set the display window's sliders, which index scene.grey_levels, to `limits` or else to the full range.
function setWindow(limits) {
  ["window-min", "window-max"].forEach((id, limitIndex) => {
    if (!getElement(id)) return;
    const lastIndex = scene.grey_levels.length - 1;
    const index = limits ? scene.grey_levels.findIndex((level) => level >= limits[limitIndex]) : limitIndex * lastIndex;
    Object.assign(getElement(id), { min: 0, max: lastIndex, value: index < 0 ? lastIndex : index });
  });
}

// Return the lookup table from voxel codes to 8-bit greys, for the current display window.
function buildGreyTable() {
  const min = scene.grey_levels[getElement("window-min")?.value ?? 0];
  const max = scene.grey_levels[getElement("window-max")?.value ?? scene.grey_levels.length - 1];
  return Uint8ClampedArray.from(scene.grey_levels, (level) => (255 * (level - min)) / (max - min));
}

// Return world coordinates, rounded to resolve half a step.
function toWorld(point) {
  const { directions, origin } = scene.world;
  const decimals = Math.min(Math.max(0, -Math.floor(Math.log10(Math.min(...scene.step) / 2))), 20);
  return origin.map((offset, worldAxis) => {
    const coordinate = directions.reduce((sum, direction, sceneAxis) => sum + point[sceneAxis] * direction[worldAxis], offset);
    return Number(coordinate.toFixed(decimals));
  });
}

function formatPosition(point) {
  return `(${toWorld(point).join(", ")}) ${scene.unit}`;
}

function describePoint(point) {
  const position = formatPosition(point);
  const layer = scene.layers.findLast((candidate) => !Number.isNaN(findVoxelIndex(candidate, point)));
  if (!layer) return hasImage ? position : "";
  const voxel = findVoxelIndex(layer, point);
  if (layer.labels) return `${position} · ${formatCluster(layer.labels[voxel])}`;
  const code = layer.codes[voxel];
  const value = code === MISSING_CODE ? "no value" : `value about ${Number(scene.grey_levels[code].toPrecision(3))}`;
  const probability = layer.mask[voxel] ? `probability ${(layer.overlay[voxel] / 255).toFixed(2)}` : "not analysed";
  return `${position} · ${value} · ${probability}`;
}

function describeFocus(index) {
  const { labels, study_indices: studyIndices, study_names: studyNames } = scene.foci;
  const study = studyNames ? ` · study ${studyNames[studyIndices[index]]}` : "";
  return `${formatPosition(getFocusPosition(index))} · ${formatCluster(labels[index])}${study}`;
}

// One plane's canvas, with its caption and slice slider.
class Panel {
  constructor(plane) {
    this.plane = plane;
    const figure = getElement("views").appendChild(document.createElement("figure"));
    this.caption = figure.appendChild(document.createElement("figcaption"));
    this.canvas = figure.appendChild(document.createElement("canvas"));
    this.context = this.canvas.getContext("2d");
    this.canvas.addEventListener("pointerdown", (event) => moveCursor(this.getPointerPosition(event)));
    this.canvas.addEventListener("pointermove", (event) =>
      event.buttons ? moveCursor(this.getPointerPosition(event)) : this.handleHover(event),
    );
    this.canvas.addEventListener("pointerleave", () => (getElement("readout").textContent = describePoint(state.cursor)));
    if (hasSlices) this.addSlider(figure);
  }

  addSlider(figure) {
    const { normal_axis: normalAxis, name } = this.plane;
    const [min, max] = getSliceRange(normalAxis);
    const selectSlice = (index) => moveCursor(state.cursor.with(normalAxis, index * scene.step[normalAxis]));
    this.slider = Object.assign(figure.appendChild(document.createElement("input")), { type: "range", min, max });
    this.slider.setAttribute("aria-label", `${name} slice`);
    this.slider.addEventListener("input", () => selectSlice(this.slider.valueAsNumber));
    let accumulatedDelta = 0; // a touchpad sends many small deltas
    const handleWheel = (event) => {
      event.preventDefault();
      accumulatedDelta += event.deltaMode ? SCROLL_PIXELS_PER_LINE * event.deltaY : event.deltaY;
      if (Math.abs(accumulatedDelta) < SCROLL_PIXELS_PER_SLICE) return;
      selectSlice(this.slider.valueAsNumber - Math.sign(accumulatedDelta));
      accumulatedDelta = 0;
    };
    this.canvas.addEventListener("wheel", handleWheel, { passive: false });
  }

  // Return the matrix from the plane's scene coordinates to CSS pixels.
  computeTransform(canvasSize) {
    const { display_axes: displayAxes, is_flipped: isFlipped } = this.plane;
    const extents = displayAxes.map((axis) => state.viewBox[1][axis] - state.viewBox[0][axis]);
    const [xScale, yScale] = extents.map((extent, index) => {
      const visibleExtent = (scene.has_independent_scales && extent) || Math.max(...extents) || 1;
      return ((isFlipped[index] ? -1 : 1) * canvasSize) / visibleExtent;
    });
    const [x, y] = displayAxes.map((axis) => getBoxCentre(state.viewBox)[axis]);
    return new DOMMatrix([xScale, 0, 0, -yScale, canvasSize / 2 - xScale * x, canvasSize / 2 + yScale * y]);
  }

  toScreen(point) {
    const { a, d, e, f } = this.transform;
    const [xAxis, yAxis] = this.plane.display_axes;
    return [a * point[xAxis] + e, d * point[yAxis] + f];
  }

  // Return the scene coordinates of the pointer, in the current slice.
  getPointerPosition(event) {
    const { x, y } = this.transform.inverse().transformPoint({ x: event.offsetX, y: event.offsetY });
    const [xAxis, yAxis] = this.plane.display_axes;
    return state.cursor.with(xAxis, x).with(yAxis, y);
  }

  handleHover(event) {
    let nearestFocus = null, minDistance = HOVER_RADIUS_PIXELS;
    for (const index of this.visibleFoci) {
      const [x, y] = this.toScreen(getFocusPosition(index));
      const distance = Math.hypot(x - event.offsetX, y - event.offsetY);
      if (distance < minDistance) [nearestFocus, minDistance] = [index, distance];
    }
    getElement("readout").textContent =
      nearestFocus === null ? describePoint(this.getPointerPosition(event)) : describeFocus(nearestFocus);
  }

  draw() {
    const { context, canvas, plane } = this;
    const canvasSize = canvas.clientWidth, slicePosition = state.cursor[plane.normal_axis];
    canvas.width = canvas.height = Math.round(canvasSize * devicePixelRatio);
    context.scale(devicePixelRatio, devicePixelRatio);
    context.fillStyle = hasImage ? "#000" : "#f6f8fa";
    context.fillRect(0, 0, canvasSize, canvasSize);
    this.transform = this.computeTransform(canvasSize);
    for (const layer of scene.layers) this.drawLayer(layer, slicePosition);
    this.visibleFoci = scene.foci && isChecked("foci") ? this.findVisibleFoci(slicePosition) : [];
    this.drawFoci(this.visibleFoci);
    scene.items.forEach((item, index) =>
      item.boundaries ? this.drawRegion(item, index, slicePosition) : this.drawClusterLabel(item, index, slicePosition),
    );
    if (hasSlices) {
      this.drawCursor(canvasSize);
      this.updateSliceControls(slicePosition);
    }
    this.drawAxisLabels(canvasSize);
  }

  drawLayer(layer, slicePosition) {
    const opacity = layer.labels ? CLUSTER_OVERLAY_OPACITY : PROBABILITY_OVERLAY_OPACITY;
    const image = renderSlice(layer, this.plane, slicePosition, buildGreyTable(), isChecked("overlay") ? opacity : 0, palette);
    if (!image) return;
    const { context, transform, plane } = this;
    const [left, bottom] = plane.display_axes.map((axis) => layer.origin[axis] - layer.spacing[axis] / 2);
    const [width, height] = plane.display_axes.map((axis) => layer.shape[axis] * layer.spacing[axis]);
    context.save();
    context.transform(transform.a, 0, 0, transform.d, transform.e, transform.f);
    context.imageSmoothingEnabled = false;
    context.drawImage(image, left, bottom, width, height);
    context.restore();
  }

  drawRegion(item, index, slicePosition) {
    const { context, plane } = this;
    const [inner, mean, outer] = item.boundaries.map((vertices) => {
      const polygons = computeCrossSection(vertices, scene.triangles, plane.normal_axis, slicePosition);
      return polygons.map((polygon) => polygon.map((point) => this.toScreen(point)));
    });
    const toPath = (polygons) => new Path2D(polygons.map((polygon) => `M${polygon.join(" ")}Z`).join(""));
    context.fillStyle = `${getColour(index)}66`;
    if (isChecked("band")) context.fill(toPath([...inner, ...outer]), "evenodd");
    if (!isChecked("boundary") || !mean.length) return;
    Object.assign(context, { strokeStyle: getColour(index), lineWidth: 1.5 });
    context.stroke(toPath(mean));
    const [x, y] = [...outer, ...mean].flat().reduce((top, point) => (point[1] < top[1] ? point : top));
    this.drawText(index + 1, x, y - 9, getColour(index));
  }

  drawClusterLabel(item, index, slicePosition) {
    const distance = Math.abs(item.centre[this.plane.normal_axis] - slicePosition);
    if (hasSlices && distance > 2 * scene.slab_half_thickness) return;
    this.drawText(index + 1, ...this.toScreen(item.centre), "#fff");
  }

  findVisibleFoci(slicePosition) {
    const { labels, positions } = scene.foci;
    const isInSlab = (index) => Math.abs(positions[3 * index + this.plane.normal_axis] - slicePosition) <= scene.slab_half_thickness;
    return [...labels.keys()].filter((index) => !hasSlices || isInSlab(index));
  }

  drawFoci(indices) {
    const { context } = this;
    const radius = Math.min(Math.max(50 / Math.sqrt(indices.length), 0.7), 2.5);
    Object.assign(context, { strokeStyle: "#000a", lineWidth: radius / 4 });
    for (const index of indices) {
      const label = scene.foci.labels[index];
      context.fillStyle = label ? getColour(label - 1) : "#b8b8b8";
      context.beginPath();
      context.arc(...this.toScreen(getFocusPosition(index)), radius, 0, 2 * Math.PI);
      context.fill();
      if (radius > 1.5) context.stroke();
    }
  }

  // Draw ticks at the canvas's edges, since a full crosshair would hide a small lesion.
  drawCursor(canvasSize) {
    const { context } = this, [x, y] = this.toScreen(state.cursor);
    Object.assign(context, { strokeStyle: "#7fff7f", lineWidth: 1 });
    context.stroke(new Path2D(`M${x} 0v14M${x} ${canvasSize}v-14M0 ${y}h14M${canvasSize} ${y}h-14`));
  }

  updateSliceControls(slicePosition) {
    const { normal_axis: normalAxis, name } = this.plane;
    this.slider.value = Math.round(slicePosition / scene.step[normalAxis]);
    const sliceName = scene.has_slice_indices
      ? `slice ${this.slider.value}`
      : `${"xyz"[normalAxis]} = ${toWorld(state.cursor)[normalAxis]}`;
    this.caption.textContent = `${name}, ${sliceName}`;
  }

  drawAxisLabels(canvasSize) {
    const [xLabel, yLabel] = this.plane.axis_labels;
    this.drawText(xLabel, canvasSize / 2, canvasSize - 22, "#fff", 11);
    this.context.rotate(-Math.PI / 2);
    this.drawText(yLabel, -canvasSize / 2, 22, "#fff", 11);
  }

  drawText(text, x, y, colour, fontSize = 14) {
    const style = { font: `${fontSize}px system-ui, sans-serif`, textAlign: "center", textBaseline: "middle", lineJoin: "round" };
    const [fillStyle, strokeStyle] = hasImage ? [colour, "#000"] : ["#000", "#fff"];
    Object.assign(this.context, style, { fillStyle, strokeStyle, lineWidth: 3 });
    this.context.strokeText(text, x, y);
    this.context.fillText(text, x, y);
  }
}

const panels = scene.planes.map((plane) => new Panel(plane));
const itemRows = document.querySelectorAll("tr[data-item]");
for (const row of itemRows) {
  const index = Number(row.dataset.item);
  const showItem = () => {
    selectItem(index);
    getElement("views").scrollIntoView({ block: "nearest" });
  };
  row.style.setProperty("--colour", getColour(index));
  row.addEventListener("click", showItem);
  row.addEventListener("keydown", (event) => event.key === "Enter" && showItem());
}
getElement("reset").addEventListener("click", () => selectItem(null));
getElement("controls").addEventListener("input", () => moveCursor(state.cursor));
addEventListener("resize", () => moveCursor(state.cursor));
state.cursor = scene.items[0]?.centre ?? state.cursor;
selectItem(null);
getElement("viewer").dataset.ready = "";
